"""Energy, temperature, frequency and governors: finding them, and reading their figures."""
