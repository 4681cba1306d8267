// Package sim runs many runlocks in one process, in the virtual time of testing/synctest, and checks
// the promises of docs/guarantees.md and docs/rare-cases.md against what they did.
//
// The code under test is package guard, unchanged. Everything around it is simulated: hosts and their
// clocks, jobs, signals, and a backend in memory that can behave like each of the real ones.
//
// [Draw] makes a [Scenario] from a seed, [Play] runs it, and [History.Violations] judges the result.
// A seed fixes the scenario. The order of two things that happen in the same nanosecond is still
// Go's choice, so a rare failure may take a few tries to repeat.
package sim
