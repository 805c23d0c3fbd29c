"""Static records: normalisation, clustering of windows, the alarm and the monitor."""
