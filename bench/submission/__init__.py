"""The ZIP contract: a stand-in for the organisers' kit, the confined worker and the packager."""
