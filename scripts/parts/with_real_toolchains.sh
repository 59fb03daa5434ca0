tagged toolchains
