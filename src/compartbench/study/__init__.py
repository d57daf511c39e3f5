"""Reads what the user asked for, and plans it. Nothing here touches a target."""
