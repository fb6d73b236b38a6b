# WordNet 3.0 for the tag functions.
apt_install wordnet-base
