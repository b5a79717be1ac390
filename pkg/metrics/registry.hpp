#pragma once

#include "metrics/similar_lines.hpp"

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// Metrics in Prometheus's text format, for one thread.
namespace certkeeper::metrics {

inline constexpr std::string_view contentType = "text/plain; version=0.0.4; charset=utf-8";

/// A metric's name and help text. Both must outlive the registry: declare it `constexpr`.
struct Family {
  std::string_view name;
  std::string_view help;
};

/// The value may be any text. Give the labels of a family in the same order each time.
struct Label {
  std::string_view name;
  std::string_view value;
};
using Labels = std::initializer_list<Label>;

class Counter {
public:
  void increment() { ++value_; }
  [[nodiscard]] std::uint64_t value() const { return value_; }

private:
  std::uint64_t value_ = 0;
};

class Gauge {
public:
  void set(double value) { value_ = value; }
  [[nodiscard]] double value() const { return value_; }

private:
  double value_ = 0;
};

class Histogram {
public:
  /// The buckets' upper bounds, ascending, without infinity.
  explicit Histogram(std::vector<double> bounds);
  void observe(double value);

private:
  friend class Registry;
  std::vector<double> bounds_;
  std::vector<std::uint64_t> counts_;
  double sum_ = 0;
};

/// One scrape. Samples may come in any order; they are grouped by family.
class Scrape {
public:
  void counter(const Family& family, Labels labels, double value);
  void gauge(const Family& family, Labels labels, double value);

  /// The length of the whole text.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Removes and returns the next part of the text, or nothing at its end. The whole is 2 kB for each certificate.
  [[nodiscard]] std::string read();

private:
  friend class Registry;
  void append(const Family& family, std::string_view type, std::string_view suffix, std::string_view labels,
              double value);
  void push(SimilarLines& section, std::string_view line);

  std::map<std::string_view, SimilarLines> sections_;
  std::size_t size_ = 0;
};

/// Keeps a collector registered. Dropping it removes the collector.
using Registration = std::shared_ptr<void>;

class Registry {
public:
  using Collector = std::function<void(Scrape&)>;

  /// These find a series, or start it at zero. It lives, at the same address, as long as the registry.
  Counter& counter(const Family& family, Labels labels = {});
  Gauge& gauge(const Family& family, Labels labels = {});
  Histogram& histogram(const Family& family, Labels labels, std::vector<double> bounds);

  /// For series that come and go, or are too many to store: `collector` reports them at each scrape.
  [[nodiscard]] Registration collect(Collector collector);

  [[nodiscard]] Scrape scrape() const;

private:
  struct Series {
    Family family;
    std::string labels;

    bool operator<(const Series& other) const;
  };

  static void renderHistogram(Scrape& scrape, const Series& series, const Histogram& histogram);

  std::map<Series, Counter> counters_;
  std::map<Series, Gauge> gauges_;
  std::map<Series, Histogram> histograms_;
  std::vector<std::weak_ptr<Collector>> collectors_;
};

} // namespace certkeeper::metrics
