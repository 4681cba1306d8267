PREFIX  ?= /usr/local
DESTDIR ?=
VERSION := $(shell sed -n 's/^const version = "\(.*\)"/\1/p' cmd/main.go)

# Tools are pinned here and built into .cache, which keeps them out of go.mod.
LINT_VERSION := v2.15.0
NFPM_VERSION := v2.48.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint
NFPM := .cache/nfpm-$(NFPM_VERSION)/nfpm

BUILD := CGO_ENABLED=0 go build -trimpath -ldflags='-s -w'
NEED  := internal/testbed/need.sh
# Most tests wait for leases and grace periods, so more run at once than there are cores.
TEST  := go test -count=1 -timeout=40m -parallel=8
# Sets the server for the tests, which then fail rather than skip without it.
WITH_MARIADB := RUNLOCK_TEST_SERVER=$$($(NEED) mariadbd mariadb-server) && export RUNLOCK_TEST_SERVER &&

.PHONY: build test lint clean

build:
	$(BUILD) -o runlock .

test:
	@$(NEED) gcc gcc libc6-dev >/dev/null # for the race detector
	$(WITH_MARIADB) $(TEST) -race ./...

lint: $(LINT)
	for os in linux darwin freebsd; do GOOS=$$os go vet ./... && GOOS=$$os $(LINT) run || exit; done

clean:
	rm -rf runlock dist .cache

$(LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(NFPM):
	GOBIN=$(abspath $(@D)) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
