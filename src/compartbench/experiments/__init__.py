"""The workload model, and one folder for each built-in experiment."""
