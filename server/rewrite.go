package server

import (
	"context"
	"fmt"

	apiv1 "github.com/addon-resolver/addon-resolver/api/v1"
	"github.com/addon-resolver/addon-resolver/internal/imageref"
	"github.com/addon-resolver/addon-resolver/internal/manifest"
	"github.com/addon-resolver/addon-resolver/internal/state"
	"github.com/addon-resolver/addon-resolver/resolver"
)

func (s *resolverService) RewriteManifests(ctx context.Context, request *apiv1.RewriteManifestsRequest) (*apiv1.RewriteManifestsResponse, error) {
	matching, err := matchingOf(request.GetMatching())
	if err != nil {
		return nil, err
	}
	overrides, err := overridesOf(request.GetOverrides())
	if err != nil {
		return nil, err
	}
	response := &apiv1.RewriteManifestsResponse{}
	pair := s.resolver.Nowhere()
	if request.GetCluster() != "" {
		if pair, err = s.pair(ctx, heldBy(request)); err != nil {
			return nil, err
		}
		response.Fingerprint = fingerprintText(pair.Fingerprint())
	}
	pair.Override(overrides)

	release, err := s.parsing.take(ctx, request.GetManifests())
	if err != nil {
		return nil, err
	}
	defer release()
	found, strays, err := findImages(request)
	if err != nil {
		return nil, err
	}
	images := convert(found, func(i manifest.Image) resolver.ManifestImage {
		return resolver.ManifestImage{Object: i.Object(), Container: i.Holder, Original: i.Text}
	})
	warnings, err := pair.ManifestImages(images, matching)
	if err != nil {
		return nil, err
	}
	var edits []manifest.Edit
	for i, image := range images {
		if image.Image != "" && image.Image != image.Original {
			edits = append(edits, manifest.Edit{Image: found[i], To: image.Image})
		}
	}
	if response.Manifests, err = manifest.Rewrite(request.GetManifests(), edits); err != nil {
		return nil, invalid("manifests", err)
	}
	response.Images, response.Warnings = s.countImages(images), append(convert(warnings, warningMessage), strays...)
	return response, nil
}

// findImages returns the images to resolve, and a warning for each other field that looks like one.
func findImages(request *apiv1.RewriteManifestsRequest) (images []manifest.Image, strays []*apiv1.Warning, err error) {
	if len(request.GetPaths()) > maxPaths {
		return nil, nil, overLimit("paths in a request", maxPaths)
	}
	paths := make([]manifest.Path, len(request.GetPaths()))
	for i, path := range request.GetPaths() {
		if paths[i], err = manifest.NewPath(path.GetKind(), path.GetPath()); err != nil {
			return nil, nil, invalid("paths", err)
		}
	}
	found, err := manifest.Find(request.GetManifests(), paths...)
	if err != nil {
		return nil, nil, invalid("manifests", err)
	}
	for _, image := range found {
		if image.Place != manifest.Stray {
			images = append(images, image)
		} else if imageref.Valid(image.Text) {
			strays = append(strays, &apiv1.Warning{Code: string(resolver.ImageNotRewritten), Message: fmt.Sprintf(
				"%q, line %d: %s is in a field that is not known to hold an image, and is left as it is; to rewrite it, name the path %q",
				image.Object(), image.Line(), image.Text, image.Kind+":"+image.Holder)})
		}
	}
	return images, strays, nil
}

func overridesOf(messages []*apiv1.Override) ([]state.Override, error) {
	if len(messages) > state.MaxRules {
		return nil, overLimit("overrides in a request", state.MaxRules)
	}
	overrides := make([]state.Override, len(messages))
	for i, message := range messages {
		match, set := message.GetMatch(), message.GetSet()
		var err error
		overrides[i], err = state.NewOverride(match.GetRepository(), match.GetTag(), imageref.Ref{Name: set.GetRepository(), Tag: set.GetTag(), Digest: set.GetDigest()})
		if err != nil {
			return nil, invalid(fmt.Sprintf("overrides[%d]", i), err)
		}
	}
	return overrides, nil
}
