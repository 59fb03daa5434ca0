scripts/need javac:default-jdk-headless mvn:maven chromium openssl
tagged toolchains
