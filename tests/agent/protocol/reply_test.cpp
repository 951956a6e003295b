#include <gtest/gtest.h>

#include "tests/agent/support/released_reply.h"

namespace picket::agent {
namespace {

const sched::Namespace kLabNamespace{{sched::ObjectName("lab")}};
const sched::Revision kRevision(7);

// Sends a response to a released agent, which must show it, and then sends that agent's reply back.
template <class R>
void check_both_ways(const typename R::Response& response, auto released_shows, auto current_shows) {
  const ReleasedReply released = to_released(erase_type(Reply<R>(response)));
  EXPECT_FALSE(released.refusal);
  EXPECT_TRUE(released_shows(released)) << typeid(R).name();
  const Reply<R> back = reply_as<R>(from_released(released));
  EXPECT_TRUE(back && current_shows(*back)) << typeid(R).name();
}

template <class R>
void check_both_ways(const typename R::Response& response, auto shows) {
  check_both_ways<R>(response, shows, shows);
}

TEST(Reply, ResponsesAboutObjectsKeepTheReleasedFormat) {
  const sched::Object lab = kLabNamespace;
  const auto has_lab = [&](const auto& each) { return each.objects == std::vector{lab}; };
  const auto is_lab = [&](const auto& each) { return each.object == lab; };
  const std::vector<sched::NamespaceName> all{sched::NamespaceName("lab")};
  check_both_ways<Get>({lab}, has_lab, is_lab);
  check_both_ways<Delete>({lab}, has_lab, is_lab);
  check_both_ways<List>({{lab}, kRevision},
                        [&](const auto& each) { return has_lab(each) && each.revision == kRevision; });
  check_both_ways<Follow>({{lab}, kRevision, all}, [&](const auto& each) {
    return has_lab(each) && each.revision == kRevision && each.name_spaces == all;
  });
  check_both_ways<Watch>({{{WatchType::kDeleted, "x"}}, kRevision, true, all}, [&](const auto& each) {
    return each.changes.at(0).object == "x" && each.revision == kRevision && each.expired &&
           each.name_spaces == all;
  });
  check_both_ways<GetOverview>(
      {{.stale = true}}, [](const auto& each) { return each.overview.value().stale; },
      [](const auto& each) { return each.overview.stale; });
  check_both_ways<Why>(
      {{.summary = "s"}}, [](const auto& each) { return each.outlook.value().summary == "s"; },
      [](const auto& each) { return each.report.summary == "s"; });
  check_both_ways<GetForecast>(
      {{.gangs = {{}}}}, [](const auto& each) { return each.forecast.value().gangs.size() == 1; },
      [](const auto& each) { return each.forecast.gangs.size() == 1; });
}

TEST(Reply, ResponsesOfNodesKeepTheReleasedFormat) {
  check_both_ways<ReadOutput>(
      {{.ended = true}}, [](const auto& each) { return each.output.value().ended; },
      [](const auto& each) { return each.output.ended; });
  check_both_ways<Exec>(
      {{.out = "o"}}, [](const auto& each) { return each.exec.value().out == "o"; },
      [](const auto& each) { return each.answer.out == "o"; });
  check_both_ways<ReadUsage>(
      {{.pods = {{}}}}, [](const auto& each) { return each.usage.value().pods.size() == 1; },
      [](const auto& each) { return each.usage.pods.size() == 1; });
}

TEST(Reply, ResponsesAboutTheMeshKeepTheReleasedFormat) {
  const Certificate chain("c");
  const Credential credential{CredentialId("i")};
  const auto has_work = [](const auto& each) {
    return each.assignments.size() == 1 && each.peer_lists.size() == 1;
  };
  const auto has_credential = [&](const auto& each) { return each.credentials.at(0).id == credential.id; };
  check_both_ways<GetToken>({"t"}, [](const auto& each) { return each.token == "t"; });
  check_both_ways<Join>(
      {{chain}, {{}}, {{}}},
      [&](const auto& each) { return each.joined.value().chain == chain && has_work(each); },
      [&](const auto& each) { return each.enrollment.chain == chain && has_work(each); });
  check_both_ways<CheckIdentity>(
      {IdentityState::kFree}, [](const auto& each) { return each.identity == IdentityState::kFree; },
      [](const auto& each) { return each.state == IdentityState::kFree; });
  check_both_ways<GetBackup>(
      {"b"}, [](const auto& each) { return each.document == "b"; },
      [](const auto& each) { return each.archive == "b"; });
  check_both_ways<Identify>(
      {{Access::kTenant}},
      [](const auto& each) { return each.permissions.value().access == Access::kTenant; },
      [](const auto& each) { return each.permissions.access == Access::kTenant; });
  check_both_ways<IssueCredential>(
      {credential, {.authority = chain}},
      [&](const auto& each) { return has_credential(each) && each.endpoint.value().authority == chain; },
      [&](const auto& each) {
        return each.credential.id == credential.id && each.endpoint.authority == chain;
      });
  check_both_ways<ListCredentials>({{credential}}, has_credential);
}

TEST(Reply, ARefusalAndItsWarningsKeepTheReleasedFormat) {
  Reply<Get> reply = sched::refuse(sched::Reason::kNotFound, "no");
  reply.warnings = {"w"};
  const ReleasedReply released = to_released(erase_type(reply));
  EXPECT_TRUE(released.refusal == reply.error() && released.warnings == reply.warnings);
  const Reply<Get> back = reply_as<Get>(from_released(released));
  EXPECT_TRUE(!back && back.error() == reply.error() && back.warnings == reply.warnings);
}

TEST(Reply, ALeaderRelaysAResponseThatItHasNotDecoded) {
  EXPECT_TRUE(to_released(from_released({.output = Output{.ended = true}})).output.value().ended);
}

TEST(Reply, AMalformedResponseBecomesARefusal) {
  AnyReply token_as_a_number;
  token_as_a_number.unread.append("\x38\x01");
  EXPECT_EQ(reply_as<GetToken>(token_as_a_number).error().reason, sched::Reason::kInternalError);
}

}  // namespace
}  // namespace picket::agent
