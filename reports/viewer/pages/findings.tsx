/** The parts that the pages of one strategy share: its findings in a list, the entries that accept them, and its rows. */
import type { Result, Row } from "../../../sim/result.ts";
import { ACCEPT_HINT, acceptEntries, acceptSource } from "../../wording/accept.ts";
import { type Example, fieldOf, nameOf, staleFor } from "../../wording/findings.ts";
import { leadingRace } from "../../wording/matrix.ts";
import { lookOf } from "../../wording/operations.ts";
import { briefScope, describeScope, effort } from "../../wording/scope.ts";
import { causes, survival } from "../../wording/summary.ts";
import { Badge, Copyable, Facts, LookBadge, Section, Table } from "../parts.tsx";
import type { LinkTo } from "./selection.tsx";

export const FindingList = ({ title, findings, linkTo }: { title: string; findings: Example[]; linkTo: LinkTo }) =>
  findings.length === 0 ? null : (
    <Section title={title}>
      <Table
        titles={["Finding", "Kind", "Cause", "Scenario", "Field", "Stale for"]}
        lines={findings.map((finding) => [
          <a {...linkTo(finding)}>{nameOf(finding.race)}</a>,
          <LookBadge look={lookOf(finding)} />,
          finding.race.cause,
          finding.row.scenario,
          finding.race.difference && fieldOf(finding.race.difference),
          staleFor(finding.race),
        ])}
      />
    </Section>
  );

export function Accept({ result }: { result: Result }) {
  const entries = acceptEntries(result);
  return entries.length === 0 ? null : (
    <Section title="Accept these findings">
      <Copyable title={ACCEPT_HINT} text={acceptSource(entries)} />
    </Section>
  );
}

export const Scenarios = ({ rows, linkTo }: { rows: readonly Row[]; linkTo: LinkTo }) => (
  <Section title="Every scenario">
    <Facts facts={survival(rows)} />
    <Table
      titles={["Scenario", "Verdict", "Causes", "Scope", "Search"]}
      lines={rows.map((row) => [
        <a {...linkTo({ row, race: leadingRace(row) })}>{row.scenario}</a>,
        <Badge verdict={row.verdict} />,
        causes(row).join(", "),
        row.operations ? briefScope(row) : describeScope(row),
        `${row.search}, ${effort(row)}`,
      ])}
    />
  </Section>
);
