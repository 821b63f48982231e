ALTER TABLE `users` RENAME COLUMN `name` TO `login`;--> statement-breakpoint
ALTER TABLE `users` DROP INDEX `users_name_unique`;--> statement-breakpoint
ALTER TABLE `users` MODIFY COLUMN `login` varchar(80) NOT NULL;--> statement-breakpoint
ALTER TABLE `users` ADD `role` enum('a','b') DEFAULT 'b' NOT NULL;--> statement-breakpoint
ALTER TABLE `users` ADD CONSTRAINT `users_login_unique` UNIQUE(`login`);--> statement-breakpoint
RENAME TABLE `posts` TO `notes`;
