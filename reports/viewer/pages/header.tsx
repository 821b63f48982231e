import type { Result } from "../../../sim/result.ts";
import { gaps, headline, shownVerdict } from "../../wording/summary.ts";
import { Header, type Parent } from "../parts.tsx";

export const ResultHeader = ({ result, children }: Parent & { result: Result }) => (
  <Header verdict={shownVerdict(result)} title={headline(result)}>
    {gaps(result).map((gap) => (
      <p class="lede inconclusive">{gap}</p>
    ))}
    {children}
  </Header>
);
