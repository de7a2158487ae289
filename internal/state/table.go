package state

import (
	"iter"
	"maps"

	"github.com/cespare/xxhash/v2"
)

const fanOut = 64

// Table is a persistent map: two levels of nodes over 4,096 small Go maps. Copying
// a Table copies no entry, and a [TableEditor] copies only the paths that it
// writes to. The zero Table is empty.
type Table[V comparable] struct {
	root *branch[branch[leaf[V]]]
	size int
}

type branch[Child any] struct {
	owner    *owner
	children [fanOut]*Child
}

type leaf[V comparable] struct {
	owner   *owner
	entries map[Key]V
}

// An owner marks the nodes that one editor made, and so may change in place. It
// has a size so that each has an address of its own.
type owner struct{ _ byte }

// pathOf hashes a cluster's name for a cluster and for the objects in its namespace
// alike, so that a cluster's addons fill one map, not one each.
func pathOf(key Key) (upper, lower uint64) {
	name := key.Namespace
	if name == "" {
		name = key.Name
	}
	hash := xxhash.Sum64String(name)
	return hash % fanOut, hash / fanOut % fanOut
}

func (b *branch[Child]) child(i uint64) *Child {
	if b == nil {
		return nil
	}
	return b.children[i]
}

func (l *leaf[V]) all() map[Key]V {
	if l == nil {
		return nil
	}
	return l.entries
}

// Len returns the number of entries.
func (t Table[V]) Len() int { return t.size }

// Get returns the value of key, or the zero value.
func (t Table[V]) Get(key Key) V {
	upper, lower := pathOf(key)
	return t.root.child(upper).child(lower).all()[key]
}

// All yields every entry, in no order.
func (t Table[V]) All() iter.Seq2[Key, V] { return t.Since(Table[V]{}) }

// Since yields the entries that differ from old's, with the zero value for those
// that are gone. It skips the nodes that both share.
func (t Table[V]) Since(old Table[V]) iter.Seq2[Key, V] {
	return func(yield func(Key, V) bool) {
		for upper := range uint64(fanOut) {
			now, before := t.root.child(upper), old.root.child(upper)
			for lower := uint64(0); now != before && lower < fanOut; lower++ {
				if !now.child(lower).since(before.child(lower), yield) {
					return
				}
			}
		}
	}
}

func (l *leaf[V]) since(old *leaf[V], yield func(Key, V) bool) bool {
	if l == old {
		return true
	}
	var none V
	now, before := l.all(), old.all()
	for key, value := range now {
		if before[key] != value && !yield(key, value) {
			return false
		}
	}
	for key := range before {
		if now[key] == none && !yield(key, none) {
			return false
		}
	}
	return true
}

// TableEditor makes a changed copy of a Table. Stop using it once its Table is shared.
type TableEditor[V comparable] struct {
	Table[V]
	owner *owner
}

// Edit starts a copy of t.
func (t Table[V]) Edit() TableEditor[V] { return TableEditor[V]{Table: t, owner: new(owner)} }

// Set sets the value of key. The zero value deletes it.
func (e *TableEditor[V]) Set(key Key, value V) {
	upper, lower := pathOf(key)
	middle := own(&own(&e.root, e.owner).children[upper], e.owner)
	l := middle.children[lower]
	if l == nil || l.owner != e.owner {
		entries := make(map[Key]V, len(l.all())+1)
		maps.Copy(entries, l.all())
		l = &leaf[V]{owner: e.owner, entries: entries}
		middle.children[lower] = l
	}
	e.size -= len(l.entries)
	var none V
	if value == none {
		delete(l.entries, key)
	} else {
		l.entries[key] = value
	}
	e.size += len(l.entries)
}

// own returns the branch at slot, first replacing it with a copy if it is another's.
func own[Child any](slot **branch[Child], by *owner) *branch[Child] {
	if old := *slot; old == nil || old.owner != by {
		*slot = &branch[Child]{owner: by}
		if old != nil {
			(*slot).children = old.children
		}
	}
	return *slot
}
