"""What the operator reads in the terminal: a dashboard, or plain lines. Needs no rclpy."""
