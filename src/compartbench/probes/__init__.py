"""The probe model, and one folder for each built-in probe."""
