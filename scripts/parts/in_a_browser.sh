scripts/need chromium
tagged browser
