#include "metrics/registry.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace certkeeper::metrics {
namespace {

/// Puts a backslash before each of `special`, and spells a newline `\n`.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char character : text) {
    if (character == '\n' || special.find(character) != std::string_view::npos) {
      result += '\\';
    }
    result += character == '\n' ? 'n' : character;
  }
  return result;
}

std::string renderLabels(Labels labels) {
  std::string text;
  for (const auto& label : labels) {
    text.append(text.empty() ? "" : ",").append(label.name).append("=\"");
    // One byte that is not UTF-8 would make Prometheus refuse the whole scrape.
    text.append(escaped(printable(label.value), R"(\")")).append("\"");
  }
  return text;
}

std::string renderNumber(double value) {
  if (std::isnan(value)) {
    return "NaN";
  }
  if (std::isinf(value)) {
    return value > 0 ? "+Inf" : "-Inf";
  }
  return fmt::format("{}", value);
}

} // namespace

Histogram::Histogram(std::vector<double> bounds) : bounds_(std::move(bounds)), counts_(bounds_.size() + 1) {
  bounds_.push_back(std::numeric_limits<double>::infinity());
}

void Histogram::observe(double value) {
  ++counts_[std::ranges::lower_bound(bounds_, value) - bounds_.begin()];
  sum_ += value;
}

void Scrape::counter(const Family& family, Labels labels, double value) {
  append(family, "counter", "", renderLabels(labels), value);
}

void Scrape::gauge(const Family& family, Labels labels, double value) {
  append(family, "gauge", "", renderLabels(labels), value);
}

void Scrape::append(const Family& family, std::string_view type, std::string_view suffix, std::string_view labels,
                    double value) {
  auto& section = sections_[family.name];
  if (section.empty()) {
    push(section, fmt::format("# HELP {} {}\n", family.name, escaped(family.help, "\\")));
    push(section, fmt::format("# TYPE {} {}\n", family.name, type));
  }
  auto line = std::string(family.name).append(suffix);
  if (!labels.empty()) {
    line.append("{").append(labels).append("}");
  }
  push(section, line.append(" ").append(renderNumber(value)).append("\n"));
}

void Scrape::push(SimilarLines& section, std::string_view line) {
  section.push(line);
  size_ += line.size();
}

std::string Scrape::read() {
  constexpr std::size_t partBytes = 60'000;
  std::string text;
  while (!sections_.empty() && text.size() < partBytes) {
    auto& section = sections_.begin()->second;
    section.popInto(text);
    if (section.empty()) {
      sections_.erase(sections_.begin());
    }
  }
  return text;
}

bool Registry::Series::operator<(const Series& other) const {
  return std::tie(family.name, labels) < std::tie(other.family.name, other.labels);
}

Counter& Registry::counter(const Family& family, Labels labels) { return counters_[{family, renderLabels(labels)}]; }

Gauge& Registry::gauge(const Family& family, Labels labels) { return gauges_[{family, renderLabels(labels)}]; }

Histogram& Registry::histogram(const Family& family, Labels labels, std::vector<double> bounds) {
  return histograms_.try_emplace({family, renderLabels(labels)}, std::move(bounds)).first->second;
}

Registration Registry::collect(Collector collector) {
  std::erase_if(collectors_, [](const auto& registered) { return registered.expired(); });
  auto registration = std::make_shared<Collector>(std::move(collector));
  collectors_.push_back(registration);
  return registration;
}

void Registry::renderHistogram(Scrape& scrape, const Series& series, const Histogram& histogram) {
  double total = 0;
  for (std::size_t bucket = 0; bucket < histogram.bounds_.size(); ++bucket) {
    total += static_cast<double>(histogram.counts_[bucket]);
    const auto labels = fmt::format(R"({}{}le="{}")", series.labels, series.labels.empty() ? "" : ",",
                                    renderNumber(histogram.bounds_[bucket]));
    scrape.append(series.family, "histogram", "_bucket", labels, total);
  }
  scrape.append(series.family, "histogram", "_sum", series.labels, histogram.sum_);
  scrape.append(series.family, "histogram", "_count", series.labels, total);
}

Scrape Registry::scrape() const {
  Scrape scrape;
  for (const auto& [series, counter] : counters_) {
    scrape.append(series.family, "counter", "", series.labels, static_cast<double>(counter.value()));
  }
  for (const auto& [series, gauge] : gauges_) {
    scrape.append(series.family, "gauge", "", series.labels, gauge.value());
  }
  for (const auto& [series, histogram] : histograms_) {
    renderHistogram(scrape, series, histogram);
  }
  for (const auto& registered : collectors_) {
    if (const auto collector = registered.lock()) {
      (*collector)(scrape);
    }
  }
  return scrape;
}

} // namespace certkeeper::metrics
