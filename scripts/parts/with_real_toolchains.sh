scripts/need javac:default-jdk-headless mvn:maven chromium gdb openssl
tagged toolchains
