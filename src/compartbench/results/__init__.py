"""The run folder's format, its reader and its writer."""
