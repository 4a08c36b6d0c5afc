"""What AutoMat costs beside other runners, and what a killed run loses."""
