"""Real rclpy nodes that publish what the vendors' drivers do, quirks included."""
