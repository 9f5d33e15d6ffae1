import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RiskLevel } from '../../domain/risk.ts';
import { count, oneLine, revealHidden, shorten } from '../../domain/text.ts';
import { clock } from '../format.ts';
import { SHOWN_TEXT_LENGTH } from '../limits.ts';
import { Button, Icon } from './controls.tsx';

interface CodeProps {
  readonly label: string;
  readonly text: string;
  /** Lays all of it out, where a box that scrolls could hide its end. */
  readonly isUnfolded?: boolean;
}

/** Untrusted text as it is, with hidden characters spelt out. Nothing is cut without saying so. */
export function Code({ label, text, isUnfolded }: CodeProps): VNode {
  const [isWhole, setWhole] = useState(false);
  const rest = isWhole || isUnfolded ? 0 : text.length - SHOWN_TEXT_LENGTH;
  return (
    <>
      <pre class={isUnfolded ? 'code unfolded' : 'code'} role="group" aria-label={label} tabIndex={0}>
        {revealHidden(
          (rest > 0 ? shorten(text, SHOWN_TEXT_LENGTH) : text).replaceAll('\r\n', '\n').trimEnd(),
        )}
      </pre>
      {rest > 0 && (
        <Button kind="link" onClick={() => setWhole(true)}>
          Show {count(rest, 'more character')}
        </Button>
      )}
    </>
  );
}

/** A name or a path, which wraps between its words. */
export function Breakable({ text }: { text: string }): VNode {
  return <Wrapping text={oneLine(text)} />;
}

/** A sentence that is safe to show, whose names wrap in the same way. */
export function Wrapping({ text }: { text: string }): VNode {
  return <>{text.split(/(?<=[_./])/).flatMap((word) => [word, <wbr />])}</>;
}

/** A tool's or a file's name as a heading. */
export function Title({ name }: { name: string }): VNode {
  return (
    <h3>
      <Breakable text={name} />
    </h3>
  );
}

export function Risk({ level }: { level: RiskLevel }): VNode {
  return (
    <span class={`risk ${level.toLowerCase()}`} title={`${level} risk`}>
      {level}
      <span class="visually-hidden"> risk</span>
    </span>
  );
}

const URGENT_SECONDS = 30;

export function Countdown({ until }: { until: string }): VNode {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(0, Math.round((Date.parse(until) - now) / 1000));
  return (
    <span class="countdown muted" role="timer" title="Time until it expires">
      <Icon
        name={seconds > URGENT_SECONDS ? 'clockface' : 'warning'}
        tone={seconds > URGENT_SECONDS ? undefined : 'warning'}
      />
      {clock(seconds)}
      <span class="visually-hidden"> left</span>
    </span>
  );
}
