#include "support/facts.hpp"

using namespace certkeeper;
using namespace certkeeper::rotation;
using namespace certkeeper::rotation::fixtures;

TEST_CASE_METHOD(Facts, "at rest nothing is written, and the next deadline is the leaf's renewal") {
  const auto rest = planned();
  CHECK(next() == "nothing");
  CHECK((rest.sound && !rest.switchPending && rest.notices.empty()));
  CHECK(rest.next->at == start + 100 * day);
  CHECK(rest.next->event == Deadline::Event::RenewLeaf);
  now = rest.next->at - 1ms;
  CHECK(next() == "nothing");
}

TEST_CASE("each defect is mended by the step that names it") {
  const std::vector<std::pair<std::string, void (*)(Facts&)>> rows{
      {"leaf Missing from old", [](Facts& it) { it.seen.tls = {}; }},
      {"leaf Unreadable from old", [](Facts& it) { it.seen.tls.leaf.reset(); }},
      {"leaf KeyMismatch from old", [](Facts& it) { it.seen.tls.leaf->keyMatches = false; }},
      {"leaf Expired from old", [](Facts& it) { it.now = start + 150 * day; }},
      {"leaf NotYetValid from old", [](Facts& it) { it.seen.tls.leaf->notBefore = it.now + 1s; }},
      {"leaf Due from old", [](Facts& it) { it.now = start + 100 * day; }},
      {"leaf Requested from old", [](Facts& it) { it.seen.requests = {{Request::Kind::Leaf, "a"}}; }},
      {"leaf MissingName from old", [](Facts& it) { it.seen.tls.leaf->missesName = true; }},
      {"leaf ValidityChanged from old", [](Facts& it) { it.seen.tls.leaf->offSpec = Reason::ValidityChanged; }},
      {"leaf SignerChanged from old", [](Facts& it) { it.seen.tls.leaf->root = {}; }},
      {"tls BundleChanged", [](Facts& it) { it.seen.tls.bundle.clear(); }},
      {"tls RecordsChanged", [](Facts& it) { it.seen.tls.needsRewrite = true; }},
      {"tls RecordsChanged", [](Facts& it) { it.record("old").notAfter = {}; }},
      {"ca Missing", [](Facts& it) { it.seen.ca = {}; }},
      {"ca Unreadable", [](Facts& it) { it.seen.ca.signer.reset(); }},
      {"ca Expired", [](Facts& it) { it.now = start + 365 * day; }},
      {"ca NotYetValid", [](Facts& it) { it.now = start - 2h; }},
      {"ca Due", [](Facts& it) { it.now = start + 244 * day; }},
      {"ca Requested", [](Facts& it) { it.seen.requests = {{Request::Kind::Ca, "a"}}; }},
      {"ca Superseded", [](Facts& it) { it.record("old").switchedAt = it.now; }},
      {"ca SwitchDone", [](Facts& it) { it.seen.ca.holdsPreviousKey = true; }},
      {"target TrustMissing old", [](Facts& it) { it.inTarget().clear(); }},
      {"target TrustMissing old", [](Facts& it) { it.inTarget().front().heldFor.reset(); }},
      {"target Junk old", [](Facts& it) { it.seen.targets[0].fields[0].needsRewrite = true; }},
      {"target Retired old", [](Facts& it) { it.inTarget().push_back(trusted("expired", 1h, start - 400 * day)); }},
  };
  for (const auto& [expected, spoil] : rows) {
    Facts facts;
    spoil(facts);
    CHECK(facts.next() == expected);
  }
}

TEST_CASE_METHOD(Facts, "rule 1: a new CA signs only after the propagation delay") {
  beginRotation(2min - 1ms);
  CHECK(next() == "nothing");
  CHECK(planned().switchPending);
  CHECK(planned().next->at == now + 1ms);
  SECTION("then the switch is made from live reads of everything") {
    holdFor("next", 2min);
    CHECK(next() == "leaf SignerChanged from next");
    CHECK(planned().reads.cover({true, true, true}));
    CHECK(step<WriteTls>().history.find("old")->switchedAt == now);
  }
  SECTION("the slowest webhook counts") {
    seen.targets[0].fields.push_back({{trusted("old"), trusted("next")}});
    CHECK(next() == "nothing");
  }
  SECTION("a leaf that is needed meanwhile is the previous signer's") {
    seen.tls = {};
    CHECK(next() == "leaf Missing from old");
  }
  SECTION("with no leaf and no previous signer, the wait is 2 s") {
    seen.tls = {};
    seen.ca.previous.reset();
    inTarget().back().heldFor = 1999ms;
    CHECK(next() == "ca SwitchDone");
    inTarget().back().heldFor = 2s;
    CHECK(next() == "leaf Missing from next");
  }
  SECTION("a third CA keeps the key that servers use") {
    seen.requests = {{Request::Kind::Ca, "again"}};
    CHECK(step<WriteCa>().previous == WriteCa::PreviousFrom::Stored);
  }
}

TEST_CASE_METHOD(Facts, "rule 2: an old CA stays until its last leaf has expired") {
  finishRotation(1h);
  CHECK(next() == "nothing");
  CHECK(planned().retirements.at("old") == now - 1h + 150 * day);
  SECTION("even if the validity was shortened since") {
    spec.tlsValidity = 60 * day;
    CHECK(planned().retirements.at("old") == now - 1h + 150 * day);
  }
  SECTION("or for --retire-after, and leaves the target first") {
    spec.retireAfter = 1h + 1ms;
    CHECK(next() == "nothing");
    spec.retireAfter = 1h;
    CHECK(next() == "target Retired next");
    inTarget().erase(inTarget().begin());
    CHECK(next() == "tls BundleChanged");
  }
  SECTION("a server that needs it holds up an early retirement, unless that is forced") {
    spec.retireAfter = 1h;
    seen.servers.dependents["old"] = {"pod-1"};
    CHECK(step<WriteTls>().heldBy == std::vector<std::string>{"pod-1"});
    CHECK_THAT(notice(planned(), "RetirementHeld"), Mentions("pod-1"));
    record("old").forcedOut = true;
    CHECK(next() == "target Retired next");
  }
  SECTION("it is removed again if it comes back") {
    record("old").retired = true;
    CHECK(next() == "target Retired next");
  }
}

TEST_CASE_METHOD(Facts, "rule 3: unknown CAs stay after ours") {
  using enum TrustedCa::Maker;
  inTarget().insert(inTarget().begin(), trusted("stranger", 1h, start, Stranger));
  CHECK(next() == "nothing");
  SECTION("and are not copied") {
    seen.targets.push_back({.fields = {{}}});
    CHECK(next() == "target TrustMissing old");
  }
  SECTION("the newest 16, and all of other certificates") {
    inTarget().push_back(trusted("neighbour", 1h, start - day, OtherCertificate));
    for (int index = 1; index <= 16; ++index) {
      inTarget().push_back(trusted(std::to_string(index), 1h, start + index * 1h, Stranger));
    }
    CHECK(next() == "target Retired old 16 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 neighbour");
  }
  SECTION("until an early retirement, which spares other certificates' and our own newer ones") {
    finishRotation(1h);
    inTarget().push_back(trusted("neighbour", 1h, start, OtherCertificate));
    inTarget().push_back(trusted("newer", 1min, now - 1min));
    spec.retireAfter = 1h;
    CHECK(next() == "target Retired next newer neighbour");
  }
}

TEST_CASE_METHOD(Facts, "rule 4: a target that cannot be written holds up the switch") {
  beginRotation(1h);
  seen.targets.push_back({.name = "apiservice/stuck", .fields = {{{trusted("old")}}}, .writable = false});
  CHECK(next() == "nothing");
  CHECK((planned().held && planned().blocked && planned().sound));
  CHECK_THAT(notice(planned(), "RotationHeld"), Mentions("apiservice/stuck"));
  SECTION("while the old CA renews the leaf") {
    now = start + 100 * day;
    CHECK(next() == "leaf Due from old");
  }
  SECTION("until half the renewal window is left") {
    seen.ca.signer = signerNamed("next", start + 300 * day);
    record("next").notAfter = seen.ca.signer->notAfter;
    seen.tls.leaf->notAfter = start + 365 * day;
    now = start + 340 * day - 1ms;
    CHECK(next() == "nothing");
    now += 1ms;
    CHECK(next() == "leaf SignerChanged from next");
  }
  SECTION("but not the other targets") {
    std::swap(seen.targets[0], seen.targets[1]);
    seen.targets[1].fields[0].cas.clear();
    CHECK(step<WriteTarget>().index == 1);
  }
  SECTION("unless it is in another namespace, or the switch is forced") {
    if (GENERATE(true, false)) {
      seen.targets[1].gate = Gate::None;
    } else {
      record("next").forcesSwitch = true;
    }
    CHECK(next() == "leaf SignerChanged from next");
  }
}

TEST_CASE_METHOD(Facts, "rule 5: a lost bundle is put back first, from live Secrets, with no write to them") {
  inTarget().clear();
  seen.ca = {};
  seen.tls.writable = false;
  CHECK(step<WriteTarget>().restoresLeaf);
  CHECK(planned().reads.cover({.tls = true, .ca = true}));
  CHECK_FALSE(planned().sound);
}

TEST_CASE_METHOD(Facts, "rule 6: a leaf ends with its signer, and is not reissued for nothing") {
  seen.ca.signer->notAfter = start + 200 * day;
  spec.caRenewBefore = day;
  now = start + 100 * day;
  CHECK(step<WriteTls>().leaf->notAfter == start + 200 * day);
  seen.tls.leaf->notAfter = start + 200 * day;
  now = start + 190 * day;
  CHECK(next() == "nothing");
}

TEST_CASE_METHOD(Facts, "replicas of a rolling upgrade do not undo each other") {
  seen.tls.leaf->missesName = true;
  CHECK(step<WriteTls>().leaf->keepsNames);
  seen.requests = {{Request::Kind::Leaf, "a"}};
  CHECK_FALSE(step<WriteTls>().leaf->keepsNames);

  Facts older;
  older.seen.memory = older.planned().memory;
  older.seen.tls.leaf->offSpec = Reason::AlgorithmChanged;
  CHECK(older.next() == "nothing");
}

TEST_CASE_METHOD(Facts, "a request is honoured once, and its options reach the switch") {
  seen.requests = {{Request::Kind::Ca, "token", true, 4s}};
  auto write = step<WriteCa>();
  CHECK(write.previous == WriteCa::PreviousFrom::StoredSigner);
  write.bind("next");
  CHECK(write.bundle == rotation::Bundle{"next", "old"});
  beginRotation(0s);
  history = write.history;
  CHECK(next() == "nothing");
  holdFor("next", 2min);
  CHECK(step<WriteTls>().history.find("old")->retireBy == now + 4s);
  CHECK(step<WriteTls>().history.find("old")->forcedOut);
}

TEST_CASE_METHOD(Facts, "a running process outlives the loss of both Secrets and the bundle") {
  seen.memory = planned().memory;
  seen.ca = {};
  seen.tls = {};
  inTarget().clear();
  CHECK(next() == "target TrustMissing old");
}

TEST_CASE_METHOD(Facts, "the records stay small, however often a rotation is asked for") {
  for (int index = 0; index < 300; ++index) {
    enter(fmt::format("ca-{}", index), start + (index + 1) * 1min).switchedAt = now;
    history.requests[std::to_string(index)] = start + index * 1min;
  }
  seen.requests = {{Request::Kind::Ca, "0"}};
  const auto limited = planned();
  CHECK(limited.bundle.size() == 128 + 1);
  CHECK(limited.bundle.front() == "old");
  CHECK(limited.memory.history.records.size() == 128 + 1 + 32);
  CHECK(limited.memory.history.requests.size() == 32 + 1);
  CHECK(limited.memory.history.requests.contains("0"));
}

TEST_CASE_METHOD(Facts, "a withdrawal takes out our CAs alone") {
  inTarget().push_back(trusted("stranger", 1h, start, TrustedCa::Maker::Stranger));
  inTarget().push_back(trusted("forgotten"));
  intent.goal = Intent::Goal::Withdraw;
  CHECK(next() == "target Withdrawn stranger");
  CHECK(planned().blocked);
  intent.spared = {"old", "forgotten"};
  CHECK(next() == "nothing");
  CHECK_FALSE(planned().blocked);
}

TEST_CASE_METHOD(Facts, "a CA that stale caches took for the first is not taken to be in use") {
  seen.ca.signer = signerNamed("next", now);
  enter("next", now).activeSince = now;
  CHECK_FALSE(step<WriteTls>().leaf);
  seen.requests = {{Request::Kind::Ca, "a"}};
  CHECK(step<WriteCa>().previous == WriteCa::PreviousFrom::None);
}

TEST_CASE_METHOD(Facts, "what is stored outweighs what a replica remembers") {
  seen.memory.history = history;
  seen.memory.history.records.at("old").switchedAt = start;
  seen.memory.history.records.at("old").retired = true;
  CHECK(next() == "nothing");
}

TEST_CASE_METHOD(Facts, "a leaf that is younger than the recorded switch starts its CA's retirement again") {
  finishRotation(1h);
  spec.retireAfter = 1min;
  setLeaf("old", now);
  SECTION("at the switch") { CHECK(next() == "leaf SignerChanged from next"); }
  SECTION("also if the previous signer replaces it") {
    seen.ca.previous = std::exchange(seen.ca.signer, signerNamed("third", now));
    enter("third", now);
    seen.requests = {{Request::Kind::Leaf, "a"}};
    CHECK(next() == "leaf Requested from next");
  }
  CHECK(step<WriteTls>().history.find("old")->switchedAt == now);
}

TEST_CASE_METHOD(Facts, "a CA retires only once its key has left the CA Secret, unless that cannot be written") {
  seen.ca.previous = seen.ca.signer;
  seen.ca.holdsPreviousKey = true;
  finishRotation(1h);
  record("next").swept = true;
  spec.retireAfter = 1min;
  CHECK(next() == "ca SwitchDone");
  seen.ca.writable = false;
  CHECK(next() == "target Retired next");
}

TEST_CASE_METHOD(Facts, "no CA retires on the word of a replica's memory alone") {
  finishRotation(1h);
  spec.retireAfter = 1min;
  seen.memory.history = history;
  seen.memory.history.records.at("old").retired = GENERATE(false, true);
  seen.ca = {};
  seen.tls = {};
  CHECK(next() == "ca Missing");
}
