"""What has been learned about an arm, as plain numbers, and the torque that follows from them."""
