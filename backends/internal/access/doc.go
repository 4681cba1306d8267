// Package access decides who can use what the file backends create. What root makes in a user's
// directory belongs to that user, and everyone who reaches a pause can read it.
//
// Other users can put a link or another file in place of any name at any moment, so every change
// goes through a descriptor. A file system may refuse a change, as NFS with root_squash does. That is
// no error.
//
// The package is empty on Windows, where a new file inherits its directory's access list.
package access
