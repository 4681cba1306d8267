// Package conformance tests what every backend must do. It runs each backend through the built
// binary, also beside the last release. A new backend joins in backends_test.go.
//
// The tests run on Linux and on Windows. Those that need signals, a shell, mounts, namespaces or
// another build of runlock are in the files for Linux.
package conformance
