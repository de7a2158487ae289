package resolver

import "fmt"

// Code names an error or a warning. The same codes name the audit's findings.
type Code string

// The codes of errors.
const (
	InvalidRequest    Code = "INVALID_REQUEST"
	UnknownCluster    Code = "UNKNOWN_CLUSTER"
	InvalidAnnotation Code = "INVALID_ANNOTATION"
	InvalidRule       Code = "INVALID_RULE"
	InvalidPolicy     Code = "INVALID_POLICY"
	MissingConfig     Code = "MISSING_CONFIG"
)

// The codes of warnings. ConfigPending is an error too, where there is no config to go on with.
const (
	UnknownAddon      Code = "UNKNOWN_ADDON"
	ConfigPending     Code = "CONFIG_PENDING"
	InvalidPullSecret Code = "INVALID_PULL_SECRET" //nolint:gosec // a code, not a secret
	PartialNameMatch  Code = "PARTIAL_NAME_MATCH"
	NameNotNormalized Code = "NAME_NOT_NORMALIZED"
	AlreadyMirrored   Code = "ALREADY_MIRRORED"
	ShadowedRule      Code = "SHADOWED_RULE"
	PlacementMissing  Code = "PLACEMENT_MISSING"
	StrategyConflict  Code = "STRATEGY_CONFLICT"
	NotMirroredByOCM  Code = "NOT_MIRRORED_BY_OCM"
	ImageNotRewritten Code = "IMAGE_NOT_REWRITTEN"
)

// Warning is a surprise in an answer that still holds.
type Warning struct {
	Code    Code
	Message string
}

// Error is the type of every error of this package.
type Error struct {
	Code Code
	// Object is the hub object at fault. It is empty if the question is.
	Object string
	// Cause is the field, the fault and the way out. It doesn't name the cluster,
	// so it is equal wherever the same mistake was made.
	Cause string
}

func (e *Error) Error() string {
	if e.Object == "" {
		return e.Cause
	}
	return e.Object + ": " + e.Cause
}

func invalid(format string, args ...any) *Error {
	return &Error{Code: InvalidRequest, Cause: fmt.Sprintf(format, args...)}
}

// describe names an object in a message: `cluster "edge-7"`.
func describe(kind, name string) string { return fmt.Sprintf("%s %q", kind, name) }
