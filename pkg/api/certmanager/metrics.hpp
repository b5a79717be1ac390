#pragma once

#include "api/certmanager/resources.hpp"
#include "metrics/registry.hpp"

/// The metrics that alerts on cert-manager use, under its names and labels. They come from each object's status, so
/// every replica reports the same, for Certificates of any issuer.
namespace certkeeper::certmanager {

void scrapeStatus(metrics::Scrape& scrape, const Certificate& certificate);
void scrapeStatus(metrics::Scrape& scrape, const Issuer& issuer);
void scrapeClock(metrics::Scrape& scrape, WallTime now);

} // namespace certkeeper::certmanager
