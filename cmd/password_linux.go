package cmd

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/spf13/pflag"
)

// hidePasswords overwrites the passwords of --mysql and --postgres in the memory that ps shows.
// The strings of os.Args are that memory, so it returns a copy of args for runlock's own use.
func hidePasswords(args []string) []string {
	if !slices.ContainsFunc(os.Args[1:], mayBeSourceFlag) {
		return args
	}
	args = slices.Clone(args)
	for i := range args {
		args[i] = strings.Clone(args[i])
	}
	for _, password := range passwordsInArgs(os.Args[1:]) {
		memory := unsafe.Slice(unsafe.StringData(password), len(password))
		copy(memory, strings.Repeat("x", len(memory)))
	}
	return args
}

func mayBeSourceFlag(arg string) bool {
	return strings.HasPrefix(arg, "--mysql") || strings.HasPrefix(arg, "--postgres")
}

// passwordsInArgs parses the flags to find where the job's arguments start. It leaves each mistake
// to the parser of the command itself.
func passwordsInArgs(args []string) (passwords []string) {
	var f wrapFlags
	flags := pflag.NewFlagSet("runlock", pflag.ContinueOnError)
	f.define(flags)
	flags.ParseErrorsAllowlist.UnknownFlags = true // those of status and stop
	isSubcommand := slices.Contains(subcommands, args[0])
	flags.SetInterspersed(isSubcommand)
	_ = flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if flag.Name == "mysql" || flag.Name == "postgres" {
			passwords = append(passwords, passwordsIn(flag.Name, value)...)
		}
		_ = flag.Value.Set(value)
		// After --pause, too, flags may follow the lock's name.
		flags.SetInterspersed(isSubcommand || f.maintenance.chosen())
		return nil
	})
	return passwords
}

// passwordsIn returns the parts of a database's source that are passwords. They are substrings, and
// so share the source's memory.
func passwordsIn(flag, source string) []string {
	scheme, rest, hasScheme := strings.Cut(source, "://")
	// A password in a DSN or in key=value may have "://" in it.
	isJDBC := strings.HasPrefix(strings.ToLower(strings.TrimSpace(scheme)), "jdbc:")
	isURL := hasScheme && (isJDBC || !strings.ContainsAny(scheme, ":=@"))
	switch {
	case strings.HasPrefix(source, "env:"), strings.IndexAny(source, "/.~") == 0:
		return nil
	case isURL:
		beforeQuery, query, _ := strings.Cut(rest, "?")
		return append(passwordsInQuery(query), passwordOfAccount(beforeQuery))
	case flag == "postgres":
		return passwordsInPairs(source)
	}
	beforeDatabase := source[:strings.LastIndexByte(source, '/')+1]
	return []string{passwordOfAccount(beforeDatabase)}
}

// passwordOfAccount takes USER:PASSWORD@ADDRESS.
func passwordOfAccount(text string) string {
	account := text[:max(0, strings.LastIndexByte(text, '@'))]
	_, password, _ := strings.Cut(account, ":")
	return password
}

func passwordsInQuery(query string) (passwords []string) {
	for parameter := range strings.SplitSeq(query, "&") {
		encodedName, value, _ := strings.Cut(parameter, "=")
		name, _ := url.QueryUnescape(encodedName)
		if namesPassword(name) {
			passwords = append(passwords, value)
		}
	}
	return passwords
}

// passwordsInPairs takes libpq's NAME = VALUE and NAME = 'VALUE', with backslashes as escapes.
func passwordsInPairs(text string) (passwords []string) {
	pair := regexp.MustCompile(`([\w.-]+)\s*=[ \t]*('(?:[^'\\]|\\.)*'|(?:[^\s\\]|\\.)*)`)
	for _, match := range pair.FindAllStringSubmatch(text, -1) {
		if namesPassword(match[1]) {
			passwords = append(passwords, match[2])
		}
	}
	return passwords
}

// namesPassword takes each spelling that the backends do, such as sslpassword and ssl_Password.
func namesPassword(name string) bool {
	key := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name))
	return strings.HasSuffix(key, "password")
}
