PREFIX  ?= /usr/local
DESTDIR ?=
BINARY  ?= runlock
MYSQLD  ?= .cache/mysql-8.4/bin/mysqld
PGBIN   ?= .cache/postgresql/bin
OLDEST_PGBIN ?= .cache/postgresql-14/bin
SEED    ?= 1
MINUTES ?= 8

# Tools are pinned here and built into .cache, which keeps them out of go.mod.
LINT_VERSION := v2.15.0
NFPM_VERSION := v2.48.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint
NFPM := .cache/nfpm-$(NFPM_VERSION)/nfpm
VM   := .cache/vm

BUILD := CGO_ENABLED=0 go build -trimpath -ldflags='-s -w'
NEED  := internal/test/bed/need.sh
# Most tests wait for leases and grace periods, so more packages and tests run at once than there are cores.
# The race detector would sleep for a second after each package, and make lint does the vetting.
TEST  := GORACE=atexit_sleep_ms=0 go test -count=1 -timeout=40m -vet=off -p=4 -parallel=16
# A test that is slow by nature has a name that starts with this.
SLOW  := ^TestSlow_
# Those of guard keep every core busy, so they do not run beside the others.
SLOW_PACKAGES = $(filter-out ./guard/,$(sort $(dir $(shell grep -rl --include='*_test.go' '^func TestSlow_' .))))
# Sets the servers for the tests, which then fail rather than skip without them. Neither gets a system service.
WITH_SERVERS := RUNLOCK_TEST_SERVER=$$($(NEED) mariadbd mariadb-server-core) && export RUNLOCK_TEST_SERVER && \
	RUNLOCK_TEST_POSTGRES=$$(internal/test/bed/postgres.sh) && export RUNLOCK_TEST_POSTGRES && \
	$(NEED) my_print_defaults mariadb-client-core >/dev/null &&

.PHONY: build install uninstall dist test test-slow test-full test-windows test-vm soak bench lint clean

build: $(BINARY)

# A file target, so that sudo make install needs no Go after make.
$(BINARY): go.mod go.sum main.go $(shell find cmd backends guard internal -name '*.go')
	$(BUILD) -o $@ .
	@touch $@

install: $(BINARY)
	packaging/install.sh $(BINARY) "$(DESTDIR)" "$(PREFIX)"

uninstall:
	packaging/uninstall.sh "$(DESTDIR)$(PREFIX)"

dist: $(BINARY) $(NFPM)
	packaging/dist.sh $(BINARY) $(NFPM) env $(BUILD)

test:
	@$(NEED) gcc gcc libc6-dev >/dev/null # for the race detector
	$(WITH_SERVERS) $(TEST) -race -skip '$(SLOW)' ./...

test-slow:
	@$(NEED) gcc gcc libc6-dev >/dev/null
	$(WITH_SERVERS) $(TEST) -race -run '$(SLOW)' $(SLOW_PACKAGES)
	$(TEST) ./guard -run 'SimulatedRuns|$(SLOW)' -sim.runs=10000

# Adds MySQL 8.4 and the newest and oldest PostgreSQL, from conda-forge unless variables name others, and the whole
# conformance suite behind PgBouncer. The test of Group Replication needs root.
test-full: test test-slow $(MYSQLD) $(PGBIN)/postgres $(OLDEST_PGBIN)/postgres
	@{ $(NEED) ip iproute2 && $(NEED) pgbouncer pgbouncer; } >/dev/null
	export RUNLOCK_TEST_SERVER=$(abspath $(MYSQLD)) RUNLOCK_TEST_POSTGRES=$(abspath $(PGBIN)) && \
		$(TEST) -race -tags mysql ./backends/mysql/... ./backends/postgres/... ./internal/test/soak && \
		$(TEST) -race -tags mysql ./internal/test/conformance -pooled
	RUNLOCK_TEST_POSTGRES=$(abspath $(OLDEST_PGBIN)) $(TEST) -race ./backends/postgres/...

# Runs runlock.exe and the Windows unit tests under Wine.
test-windows:
	@{ $(NEED) /usr/lib/wine/wine64 wine64 && $(NEED) ld binutils; } >/dev/null
	$(WITH_SERVERS) $(TEST) -tags wine ./internal/test/windows

# Boots Debian guests under qemu. It needs root, and takes about a quarter of an hour.
test-vm: $(VM)/root.img
	@{ $(NEED) qemu-system-x86_64 qemu-system-x86 && $(NEED) qemu-img qemu-utils && $(NEED) qemu-aarch64-static qemu-user-static; } >/dev/null
	$(WITH_SERVERS) $(TEST) -timeout=2h -v -tags vm ./internal/test/vm -images=$(abspath $(VM))

soak:
	@{ $(NEED) bindfs bindfs && $(NEED) pgbouncer pgbouncer; } >/dev/null
	$(WITH_SERVERS) $(TEST) -parallel=13 -v ./internal/test/soak -seed=$(SEED) -lanes=2 -clusters -runs=1200 -faults=30
	@echo "The rest is simulated."
	GOGC=400 $(TEST) -timeout=2h -parallel=2 -v ./guard -run 'Simulat' -sim.seed=$(SEED)000000 -sim.runs=200000 -sim.mutants

# Measures an installed copy: the file that the linker writes is slower to map.
bench: $(BINARY)
	packaging/install.sh $(BINARY) .cache/bench ""
	@{ $(NEED) setlock daemontools && $(NEED) etcd etcd-server && $(NEED) etcdctl etcd-client; } >/dev/null
	$(WITH_SERVERS) for set in StartLocal:3000x StartOnLoopback:300x StartAt1ms:200x StartAt20ms:21x HandOff:21x Race:3x Pile:1x FirstWaiter:1x Scale:5x HistoryMemory:1x IdleHolder:1x Growth:$(MINUTES)x; do \
		go test ./internal/test/bench -timeout=0 -bench=$${set%:*} -benchtime=$${set#*:} -binary=$(CURDIR)/.cache/bench/bin/runlock || exit; \
	done

lint: $(LINT)
	for os in linux darwin freebsd windows; do GOOS=$$os go vet -tags wine,vm,mysql ./... && GOOS=$$os $(LINT) run || exit; done

clean:
	rm -rf $(BINARY) dist .cache

$(LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(VM)/root.img: internal/test/vm/image.sh
	@{ $(NEED) mmdebstrap mmdebstrap && $(NEED) mke2fs e2fsprogs && $(NEED) cpio cpio && $(NEED) depmod kmod && $(NEED) systemctl systemd; } >/dev/null
	internal/test/vm/image.sh $(@D)

$(NFPM):
	GOBIN=$(abspath $(@D)) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

.cache/mysql-8.4/bin/mysqld:
	micromamba create -y -p $(CURDIR)/.cache/mysql-8.4 -c conda-forge mysql-server=8.4 mysql-client=8.4

.cache/postgresql/bin/postgres:
	micromamba create -y -p $(CURDIR)/.cache/postgresql -c conda-forge postgresql

.cache/postgresql-14/bin/postgres:
	micromamba create -y -p $(CURDIR)/.cache/postgresql-14 -c conda-forge postgresql=14
