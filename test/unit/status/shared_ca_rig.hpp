#pragma once

#include "api/serving_certificate.hpp"
#include "async/pending.hpp"
#include "cli/status/listing.hpp"
#include "cli/status/progress.hpp"
#include "reconcile/rig.hpp"

namespace certkeeper::status::rigs {

using Names = std::vector<std::string>;
using pki::fixtures::valueOf;

/// Reads and lists the objects of another API server in memory.
class ViewerApi : public reconcile::fixtures::FakeApi {
public:
  using FakeApi::FakeApi;

  Task<Reply> list(kube::Resource resource, kube::ListOptions options) override {
    ++reads;
    if (!mayList || unlistable.contains(resource)) {
      co_return listError;
    }
    const auto label = options.labelSelector.substr(0, options.labelSelector.find('='));
    Json page{{"items", Json::array()}};
    for (const auto& [ref, object] : objects) {
      const bool selected = label.empty() || stringAt(object, {"metadata", "labels", label}) == "true";
      if (ref.resource != resource || !selected || (!options.ns.empty() && options.ns != ref.ns)) {
        continue;
      }
      if (options.onItem) {
        options.onItem(object, "");
      } else {
        page["items"].push_back(object);
      }
    }
    co_return page;
  }

  bool mayList = true;
  std::set<kube::Resource> unlistable;
  kube::ApiError listError{403, "Forbidden", "forbidden"};
};

/// The Service `hook` owns a CA, from which `db` has a leaf too. Each has a `run` process of its own.
struct SharedCaRig : reconcile::fixtures::Rig {
  SharedCaRig() {
    viewer.onChange = [](const auto&, const auto&) {};
    reconcile();
    start("db");
  }

  void start(const std::string& service) {
    settings = service == "hook" ? owners : api::Settings{.service = service, .caSecret = "hook-ca"};
    restart();
    reconcile();
  }

  /// Starts the process, and lets it wait out the propagation delay.
  void settle(const std::string& service) {
    start(service);
    reconcileAfter(2min);
  }

  void beginRotation(const std::string& token = "1") {
    loop.advance(1h);
    askForCa(token);
    request.id = secrets::requestId(request.kind, token);
    start("hook");
  }

  /// Makes it look as if an operator kept this certificate.
  void declare(const std::string& service, const Names& targetNames = {}) {
    Json resource{{"spec", {{"service", service}, {"caSecret", "hook-ca"}}}};
    for (const auto& target : targetNames) {
      resource["status"]["targets"].push_back({{"name", target}});
    }
    declared[{api::servingCertificates, "shop", service}] = resource;
    api.edit({kube::resources::secret, "shop", service + "-tls"},
             {{"metadata", {{"annotations", {{secrets::certificateAnnotation, service}}}}}});
  }

  /// Copies the objects to the viewer.
  void refresh() {
    viewer.objects = api.objects;
    viewer.objects.insert(declared.begin(), declared.end());
    for (auto& [ref, object] : viewer.objects) {
      object["metadata"].update({{"namespace", ref.ns}, {"name", ref.name}});
    }
    viewer.reads = 0;
  }

  template <class T>
  T finish(Task<T> task) {
    async::Pending<T> pending(loop, std::move(task));
    for (loop.advance(); !pending.result(); loop.advance(100ms)) {
    }
    return std::move(*pending.result());
  }

  Result<Inspection> tryLook(const std::string& text) {
    refresh();
    Reader reader(viewer, loop.now());
    const auto object = valueOf(parseObjectName(text));
    return finish(inspectFully(loop, reader, {.ns = "shop", .name = object.name, .kind = object.kind}));
  }
  Inspection look(const std::string& text) { return valueOf(tryLook(text)); }

  Result<Listing> tryList(const std::string& selector = "") {
    refresh();
    return finish(inspectAll(loop, viewer, {}, withLabels(valueOf(kube::parseLabelSelector(selector)))));
  }
  Listing list(const std::string& selector = "") { return valueOf(tryList(selector)); }

  Progress progress() { return progressOf(look("hook"), request); }

  const api::Settings owners = settings;
  rotation::Request request{.kind = rotation::Request::Kind::Ca};
  std::map<kube::ObjectRef, Json> declared;
  ViewerApi viewer{loop};
};

} // namespace certkeeper::status::rigs
