import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ABSENT, type PlanColumn } from '../../domain/plan-summary.ts';
import { count, grouped, oneLine } from '../../domain/text.ts';
import { someOf } from '../format.ts';
import { MAX_LISTED, PLAN_COLUMN_PIXELS, PREVIEW_COLUMNS, UNBROKEN_VALUE_LENGTH } from '../limits.ts';
import { Icon } from '../ui/controls.tsx';
import { Code, Risk, Title } from '../ui/text.tsx';
import { Effect, Target } from './preview.tsx';
import { effectsOf, type PreviewedGroup, type PreviewedRow } from './previewed.ts';
import { ValueView } from './value.tsx';

interface Props {
  readonly group: PreviewedGroup;
  readonly maxRows: number;
  /** Whether long values are whole, and the requests that must be read are open. */
  readonly isUnfolded: boolean;
}

/** One tool's writes: what they share, once, and then a row for each. */
export function GroupView({ group, maxRows, isUnfolded }: Props): VNode {
  const { toolName, riskLevel, target, sentAs, shared, differing, rows, notes } = group;
  const name = `${grouped(rows.length)} × ${toolName}`;
  return (
    <div class={`plan-group is-${riskLevel.toLowerCase()}`} role="group" aria-label={name}>
      <div class="card-header">
        <Title name={name} />
        <Risk level={riskLevel} />
      </div>
      <p class="mono">{target}</p>
      {sentAs && <p>{sentAs}</p>}
      {shared.length > 0 && (
        <p class="plan-shared">
          {rows.length > 1 && <span class="muted small">In all {grouped(rows.length)}</span>}
          {shared.map(({ name: argument, value }) => (
            <span key={argument} class="mono">
              <span class="muted">{argument}: </span>
              <ValueView value={value} isWhole={isUnfolded} />
            </span>
          ))}
        </p>
      )}
      {notes.map((note) => (
        <p key={note} class="line small">
          <Icon name="info" tone="warning" label="Note" />
          <span>{note}</span>
        </p>
      ))}
      {maxRows > 0 && <Table group={group} maxRows={maxRows} isUnfolded={isUnfolded} />}
      {maxRows > 0 && rows.length > maxRows && (
        <p class="muted small">{count(rows.length - maxRows, 'more write')} not shown here.</p>
      )}
      {maxRows === 0 && <Records group={group} />}
      {maxRows === 0 && differing.length > 0 && (
        <p class="muted small">Not shown here: each write's {someOf(differing)}.</p>
      )}
    </div>
  );
}

/** In place of the table: which records the writes are about, and what they do to them. */
function Records({ group: { rows } }: { group: PreviewedGroup }): VNode {
  const targets = new Set(
    rows.flatMap(({ step }) => (step.target === undefined ? [] : oneLine(step.target))),
  );
  const effects = effectsOf(rows);
  return (
    <>
      {targets.size > 0 && (
        <ul class="plain" aria-label="Records">
          {[...targets].slice(0, MAX_LISTED).map((target) => (
            <li key={target} class="clipped" title={target}>
              {target}
            </li>
          ))}
          {targets.size > MAX_LISTED && (
            <li class="muted">and {count(targets.size - MAX_LISTED, 'other')}</li>
          )}
        </ul>
      )}
      {effects.length > 0 && (
        <ul class="plain small" aria-label="Changes">
          {effects.map((effect) => (
            <li key={effect}>{effect}</li>
          ))}
        </ul>
      )}
    </>
  );
}

/** The table is one stop for the Tab key, and these keys move within it. */
const MOVES: Record<string, number> = {
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -10,
  PageDown: 10,
  Home: -Infinity,
  End: Infinity,
};

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>('th button')];
  const from = buttons.findIndex((button) => button === event.target);
  const move = MOVES[event.key];
  if (from < 0 || move === undefined) return;
  event.preventDefault();
  buttons[Math.min(Math.max(from + move, 0), buttons.length - 1)]?.focus();
}

/** Rows stay in the page, so that search and screen readers find them all. */
function Table({ group: { toolName, columns, rows, hasPreviews }, maxRows, isUnfolded }: Props): VNode {
  const element = useRef<HTMLTableElement>(null);
  const [room, setRoom] = useState(Infinity);
  useLayoutEffect(() => {
    const parent = element.current?.parentElement;
    if (!parent) return undefined;
    const measure = (): void => setRoom(Math.floor(parent.clientWidth / PLAN_COLUMN_PIXELS - 0.5));
    const observer = new ResizeObserver(measure);
    observer.observe(parent);
    measure();
    return () => observer.disconnect();
  }, []);
  // A table that scrolled sideways could hide a column.
  const isStacked = columns.length + (hasPreviews ? PREVIEW_COLUMNS : 0) > Math.max(room, 1);
  const names = columns.map(({ name }) => name);
  const headings = isStacked ? [hasPreviews ? 'Record' : 'Arguments'] : names;
  const previewHeadings = hasPreviews && !isStacked ? ['Record', 'Changes'] : [];
  return (
    <table
      ref={element}
      class={hasPreviews ? 'plan-table has-previews' : 'plan-table'}
      aria-label={`Writes of ${toolName}`}
      onKeyDown={moveFocus}
    >
      <thead class={columns.length === 0 && !hasPreviews ? 'visually-hidden' : undefined}>
        <tr>
          <th scope="col">{hasPreviews && isStacked ? <abbr title="Write">#</abbr> : 'Write'}</th>
          {headings.map((heading) => (
            <th key={heading} scope="col" class={widthOf(heading)}>
              {heading}
            </th>
          ))}
          {previewHeadings.map((heading) => (
            <th key={`preview ${heading}`} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.slice(0, maxRows).map((row, index) => (
          <Row
            key={row.number}
            {...{ row, columns, isStacked, isUnfolded, hasPreviews }}
            isFirst={index === 0}
          />
        ))}
      </tbody>
    </table>
  );
}

const widthOf = (text: string): string => (text.length <= UNBROKEN_VALUE_LENGTH ? 'unbroken' : 'wrapped');

interface RowProps {
  readonly row: PreviewedRow;
  readonly columns: readonly PlanColumn[];
  readonly isFirst: boolean;
  readonly hasPreviews: boolean;
  readonly isStacked: boolean;
  readonly isUnfolded: boolean;
}

function Row({ row, columns, isFirst, hasPreviews, isStacked, isUnfolded }: RowProps): VNode {
  const { number, cells, request, needsRequest, step } = row;
  const [choice, setOpen] = useState<boolean>();
  const isOpen = choice ?? (isUnfolded && needsRequest);
  useLayoutEffect(() => setOpen((open) => (isUnfolded && needsRequest ? undefined : open)), [isUnfolded]);
  const values = columns.map(({ name, exceptions }, index) => {
    const value = <ValueView value={cells[index]} isWhole={isUnfolded || isOpen} />;
    const shown = exceptions.has(number) ? <mark>{value}</mark> : value;
    return isStacked ? (
      <div key={name}>
        <span class="muted">{name}: </span>
        {shown}
      </div>
    ) : (
      <td key={name} class={widthOf(cells[index]?.text ?? ABSENT)}>
        {shown}
      </td>
    );
  });
  const record = <Target step={step} />;
  // What a deletion loses is no part of what is sent, so it unfolds by itself.
  const effect = <Effect step={step} isWhole={(isUnfolded || isOpen) && !step.lost} />;
  function toggle({ target }: MouseEvent): void {
    const isOnButton = target instanceof Element && target.closest('button') !== null;
    if (isOnButton && !target.closest('th')) return;
    // A drag that selects text ends in a click too.
    if (isOnButton || getSelection()?.isCollapsed !== false) setOpen(!isOpen);
  }
  return (
    <>
      <tr class="plan-row" onClick={toggle}>
        <th scope="row">
          <button
            type="button"
            aria-label={`Write ${number}`}
            aria-expanded={isOpen}
            title="Show or hide the exact request"
            tabIndex={isFirst ? 0 : -1}
          >
            <Icon name={isOpen ? 'chevron-down' : 'chevron-right'} />
            {columns.length === 0 && !hasPreviews ? `Write ${number}` : number}
          </button>
        </th>
        {isStacked ? (
          <td>
            {record}
            {values}
            {effect}
          </td>
        ) : (
          values
        )}
        {hasPreviews && !isStacked && (
          <>
            <td class="wrapped">{record}</td>
            <td class="wrapped effect">{effect}</td>
          </>
        )}
      </tr>
      {isOpen && (
        <tr class="plan-request">
          <td colSpan={1 + (isStacked ? 1 : columns.length + (hasPreviews ? 2 : 0))}>
            <Code label={`Exact request of write ${number}`} text={request} isUnfolded />
          </td>
        </tr>
      )}
    </>
  );
}
