import { serveTasks } from '../../worker/tasks.ts';
import { TASKS } from './tasks.ts';

serveTasks(TASKS);
