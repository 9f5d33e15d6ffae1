import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import * as z from 'zod';
import { stepsOf } from '../../domain/approval.ts';
import { areMany } from '../../domain/changes.ts';
import { count } from '../../domain/text.ts';
import { SignInCard } from '../accounts.tsx';
import { usePanel, useRemembered, useWatched } from '../context.ts';
import { MAX_APPROVAL_CARDS } from '../limits.ts';
import { Button, Icon } from '../ui/controls.tsx';
import { Section } from '../ui/section.tsx';
import { ApprovalCard } from './approval-card.tsx';
import { CardColumn, type Card } from './card-column.tsx';
import { ChangeCard } from './change-card.tsx';
import { Grants } from './grants.tsx';
import { previewVersionOf } from './previewed.ts';
import { QuestionCard } from './question-card.tsx';
import { Several } from './several.tsx';

const itemSchema = z.string().catch('');

export function NeedsYou({ hidesWhenEmpty }: { hidesWhenEmpty?: boolean }): VNode | null {
  const { data, memory, reveals } = usePanel();
  useWatched(data.approvals);
  useWatched(data.questions);
  const { pendingApprovals: approvals, pendingQuestions: questions } = data;
  const { changes = [], exposures = [] } = useWatched(data.review).value ?? {};
  const signIns = (useWatched(data.signIns).value?.signIns ?? []).filter(({ neededSince }) => neededSince);
  const [chosen] = useRemembered('needs.item', itemSchema);

  const turnTo = (item: string): void => reveals.request({ section: 'needs', item });

  const shownApprovals = approvals.filter(({ id }, index) => index < MAX_APPROVAL_CARDS || id === chosen);
  const question = questions.find(({ id }) => id === chosen) ?? questions[0];
  const groups = areMany(changes) ? [changes] : changes.map((change) => [change]);
  const cards: Card[] = [
    ...shownApprovals.map((approval) => ({
      id: approval.id,
      subject: approval.id,
      version: previewVersionOf(stepsOf(approval)),
      draw: (isSteady: boolean) => <ApprovalCard approval={approval} isSteady={isSteady} />,
    })),
    ...(question ? [question] : []).map((one) => ({
      id: 'question',
      subject: one.id,
      draw: (isSteady: boolean) => (
        <QuestionCard key={one.id} question={one} queue={questions} onChoose={turnTo} isSteady={isSteady} />
      ),
    })),
    ...signIns.map((status) => ({
      id: `sign-in ${status.kind} ${status.name}`,
      subject: `${status.kind} ${status.name}`,
      draw: (isSteady: boolean) => <SignInCard status={status} isSteady={isSteady} />,
    })),
    ...groups.map((group) => ({
      id: group.length === 1 ? `change ${group[0]?.file}` : 'changes',
      subject: group.map(({ id }) => id).join(),
      draw: (isSteady: boolean) => <ChangeCard changes={group} exposures={exposures} isSteady={isSteady} />,
    })),
  ];

  const waiting = approvals.length + questions.length + signIns.length + groups.length;
  const waitedBefore = useRef(waiting);
  const section = document.getElementById('needs');
  const hadFocus = document.hasFocus() && section?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (waiting > waitedBefore.current) memory.slot('needs.open').set(true);
    // The card that had the focus is gone. The next card's Approve must not inherit a key press.
    if (waiting < waitedBefore.current && document.hasFocus() && document.activeElement === document.body)
      document.querySelector<HTMLElement>('#needs button')?.focus({ preventScroll: true });
    // Whoever read the last card to its end would be left far below, where the next one cannot be seen.
    if (waiting === 0 && hadFocus && section && section.getBoundingClientRect().top < 0)
      section.scrollIntoView();
    waitedBefore.current = waiting;
  }, [waiting]);

  if (hidesWhenEmpty && waiting === 0) return null;
  const unshown = approvals.length - shownApprovals.length;
  const empty = (
    <p class="line muted">
      <Icon name="check" />
      Nothing waits for you.
    </p>
  );
  return (
    <>
      <Section id="needs" title="Needs you" badge={waiting}>
        <CardColumn cards={cards} empty={empty} />
        {unshown > 0 && <p class="muted">And {count(unshown, 'more approval')} after these.</p>}
        <Several shown={shownApprovals} />
        <Grants />
      </Section>
      <Reminder waiting={waiting} />
    </>
  );
}

/** No notification comes while the view is visible, so this tells a person who has scrolled past the cards. */
function Reminder({ waiting }: { waiting: number }): VNode {
  const { reveals } = usePanel();
  const [isInView, setInView] = useState(true);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => setInView(entries.at(-1)?.isIntersecting ?? true),
      {
        rootMargin: '-80px 0px 0px',
      },
    );
    const section = document.getElementById('needs');
    if (section) observer.observe(section);
    return () => observer.disconnect();
  }, []);
  return (
    <>
      <span class="visually-hidden" role="status">
        {waiting > 0 && `${count(waiting, 'request')} waiting`}
      </span>
      {waiting > 0 && !isInView && (
        <div class="reminder">
          <Button kind="primary" onClick={() => reveals.request({ section: 'needs' })}>
            <Icon name="arrow-up" />
            {waiting} waiting for you
          </Button>
        </div>
      )}
    </>
  );
}
