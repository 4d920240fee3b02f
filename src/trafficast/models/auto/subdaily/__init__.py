"""Sub-daily data: profiles of reference days, a ridge on recent deviations, and a small net on top."""
