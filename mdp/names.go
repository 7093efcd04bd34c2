package mdp

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// Names lists a model's states or its actions. It is safe for concurrent use.
type Names struct {
	count int
	text  []string // nil if the names are 0, 1, 2, …

	exactOnce, looseOnce sync.Once
	exact                map[string]int
	loose                map[string]int // by looseKey; -1 if several names share the key
}

// Numbered returns the names 0 to count-1.
func Numbered(count int) *Names { return &Names{count: count} }

// NewNames returns a list of names, trimmed. They must be distinct and not empty.
func NewNames(names ...string) (*Names, error) {
	trimmed := make([]string, len(names))
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		if trimmed[i] = trimName(name); trimmed[i] == "" {
			return nil, fmt.Errorf("name %d of %d is empty", i+1, len(names))
		} else if seen[norm.NFC.String(trimmed[i])] {
			return nil, fmt.Errorf("the name %q is used twice", trimmed[i])
		}
		seen[norm.NFC.String(trimmed[i])] = true
	}
	return distinctNames(trimmed), nil
}

func distinctNames(names []string) *Names {
	for i, name := range names {
		if number, ok := smallNumber(name); !ok || number != i {
			return &Names{count: len(names), text: names}
		}
	}
	return Numbered(len(names))
}

// Len returns the number of names.
func (n *Names) Len() int { return n.count }

// IsNumbered reports whether the names are 0, 1, 2, … in that order.
func (n *Names) IsNumbered() bool { return n.text == nil }

// Name returns the name at an index.
func (n *Names) Name(index int) string {
	if n.text == nil {
		return strconv.Itoa(index)
	}
	return n.text[index]
}

// Index returns the index of a name, or else of the one name that differs from
// it only in letter case or number form, as Low does from low and 1.0 from 1.
func (n *Names) Index(name string) (index int, ok bool) {
	if n.text == nil {
		if index, ok = smallNumber(name); !ok {
			index, ok = smallNumber(looseKey(name))
		}
		return index, ok && index < n.count
	}
	n.exactOnce.Do(func() { n.exact = indexBy(n.text, func(name string) string { return name }) })
	if index, ok = n.exact[name]; ok {
		return index, true
	}
	n.looseOnce.Do(func() { n.loose = indexBy(n.text, looseKey) })
	index, ok = n.loose[looseKey(name)]
	return index, ok && index >= 0
}

func indexBy(names []string, key func(string) string) map[string]int {
	index := make(map[string]int, len(names))
	for i, name := range names {
		k := key(name)
		if _, taken := index[k]; taken {
			i = -1
		}
		index[k] = i
	}
	return index
}

// Hint helps with a name that Index does not know, by giving the nearest one.
func (n *Names) Hint(name string) string {
	if n.text == nil {
		return fmt.Sprintf("the names run from 0 to %d", n.count-1)
	}
	const longest = 64 // keeps the search linear in the text
	clip := func(name string) string { return looseKey(name[:min(len(name), longest)]) }
	nearest, least, key := "", 4*longest, clip(name)
	for _, candidate := range n.text {
		if distance := levenshtein.ComputeDistance(key, clip(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return fmt.Sprintf("the nearest name is %q", nearest)
}

// SameName reports whether two names differ at most in letter case or number form.
func SameName(a, b string) bool { return a == b || looseKey(a) == looseKey(b) }

// trimName drops spaces from both ends, those of no width too.
func trimName(name string) string {
	return strings.TrimFunc(name, func(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' || c == '\u200b' })
}

// looseKey works on the text, since long identifiers would collide as floats.
func looseKey(name string) string {
	name = strings.ToLower(norm.NFC.String(trimName(name)))
	digits, negative := strings.CutPrefix(strings.TrimPrefix(name, "+"), "-")
	whole, decimals, _ := strings.Cut(digits, ".")
	if before, after, _ := strings.Cut(digits, ","); after == "0" || after == "00" {
		whole, decimals = before, ""
	}
	if whole+decimals == "" || strings.Trim(whole+decimals, "0123456789") != "" {
		return name
	}
	key := strings.TrimSuffix(strings.TrimLeft(whole, "0")+"."+strings.TrimRight(decimals, "0"), ".")
	if key == "" {
		return "0"
	} else if negative {
		return "-" + key
	}
	return key
}

// smallNumber reads a whole number of up to nine digits in its usual spelling.
func smallNumber(name string) (number int, ok bool) {
	if name == "" || len(name) > 9 || name[0] == '0' && len(name) > 1 {
		return 0, false
	}
	for i := range len(name) {
		digit := name[i] - '0'
		if digit > 9 {
			return 0, false
		}
		number = number*10 + int(digit)
	}
	return number, true
}
