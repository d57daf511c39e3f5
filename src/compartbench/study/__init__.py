"""The study model, the plan of rounds and the runner."""
