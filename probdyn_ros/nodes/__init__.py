"""The ROS 2 nodes. Nothing else imports ROS."""
