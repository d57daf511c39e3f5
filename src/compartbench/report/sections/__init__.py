"""The parts of a report. Each turns analysed runs into blocks."""
