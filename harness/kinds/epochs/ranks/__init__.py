"""Running a loader on its ranks: in this process, or in real ones."""
