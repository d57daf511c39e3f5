"""`doctor --self-test`: checks on a target what compartbench assumes of it."""
