import { serveTasks } from '../../worker/tasks.ts';
import { TASKS } from './shape-tasks.ts';

serveTasks(TASKS);
