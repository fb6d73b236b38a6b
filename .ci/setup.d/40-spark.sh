apt_install openjdk-17-jre-headless
pip_install -e ".[spark]"
