"""What each area's notebook calls. These read results and judge nothing."""
