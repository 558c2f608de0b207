"""What one site keeps: its installed model, its calibration and its status."""
