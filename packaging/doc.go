// Package packaging has no code. Its tests use what is installed, and the examples, as a sysadmin would.
package packaging
