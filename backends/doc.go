// Package backends has one package for each kind of lock. Its tests are the conformance suite:
// they run each backend through the built binary, and a new backend joins them in site_test.go.
package backends
