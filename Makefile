export CGO_ENABLED := 0
# As packages are built, so that every target shares one build cache.
export GOFLAGS += -trimpath

# Go notes the commit by itself, except in a git worktree, where .git is a file.
COMMIT := $(shell test -f .git && git describe --always --dirty --abbrev=12 --exclude '*')
LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint
TSC_VERSION := 5.9.3
TSC := .tools/typescript-$(TSC_VERSION)/node_modules/.bin/tsc
SCRIPTS = $(shell find internal -name '*.js')
# End-to-end tests mostly wait, so more run at once than there are cores.
GO_TEST := go test -count=1 -parallel 6
BENCH := OCX_TEST_BINARY=$(CURDIR)/bin/ocx go test ./internal/bench -run '^$$' -timeout 30m

.PHONY: build run setup test test-all lint bench soak fuzz race dist docs clean

## build: make bin/ocx
build:
	go build -ldflags '-X ocx/internal/version.commit=$(COMMIT)' -o bin/ocx ./cmd/ocx

## run: start OCX and send a first run; SOURCE=PATH starts from a git repository or a Fossil file
run: setup build
	@exec bin/ocx up --try $(if $(SOURCE),'$(SOURCE)')

## setup: install Fossil, bubblewrap and git if they are missing
setup:
	@scripts/need fossil bwrap:bubblewrap git

## test: the tests that take a few minutes at most
test: build
	@scripts/need fossil bwrap:bubblewrap git curl patch
	OCX_TEST_BINARY=$(CURDIR)/bin/ocx $(GO_TEST) ./...

## test-all: the tests with the newest Fossil, as an ordinary user, and with the heavy real parts
test-all: build
	GO_TEST='$(GO_TEST)' scripts/test-all

## lint: the linter, and the type checker for each platform and for the pages' scripts
lint: $(LINT) $(TSC)
	$(LINT) run ./...
	$(TSC) --noEmit --allowJs --checkJs --strict --target es2023 --moduleDetection force --lib es2023,dom,dom.iterable $(SCRIPTS)
	GOOS=linux GOARCH=arm64 go vet ./cmd/...
	GOOS=darwin GOARCH=arm64 go vet ./cmd/...
	go mod tidy -diff

$(LINT):
	GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(TSC):
	@scripts/need npm
	npm install --silent --no-package-lock --ignore-scripts --prefix .tools/typescript-$(TSC_VERSION) typescript@$(TSC_VERSION)

## bench: each figure of docs/performance.md, beside its floor
bench: setup build
	@scripts/need buildbot buildbot-worker
	$(BENCH) -bench 'Start|Delivery|Scale' -benchtime 51x
	$(BENCH) -bench 'Checkout|Buildbot' -benchtime 11x
	$(BENCH) -bench 'ManyRuns|Import' -benchtime 3x
	$(BENCH) -bench Idle -benchtime 1x

## dist: tarballs, Debian packages and checksums, in dist/
dist:
	scripts/dist

## soak: 1,000 faults, from SEED or a new seed
soak: setup build
	OCX_TEST_BINARY=$(CURDIR)/bin/ocx go test -count=1 -timeout 2h -tags soak -v ./internal/soak -faults 1000 -seed $(or $(SEED),0)

## fuzz: Go's fuzzer on each Fuzz function, for OCX_FUZZ_TIME or 10 seconds
fuzz: setup
	scripts/fuzz

## race: make test under the race detector, which needs a C compiler and root
race: setup
	CGO_ENABLED=1 go build -race -o bin/race/ocx ./cmd/ocx
	CGO_ENABLED=1 OCX_TEST_BINARY=$(CURDIR)/bin/race/ocx $(GO_TEST) -race -timeout 1h ./...

## docs: write the generated pages again
docs:
	go test ./internal/app -run TestGeneratedDocs -update

clean:
	rm -rf bin dist
