"""glTF files as they are delivered."""
