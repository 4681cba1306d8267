// Package job starts a command as a shell would and keeps track of every process that it becomes.
//
// Unix and Windows each have their own [Job], with the same methods. A program runs one job at a time.
package job
