apiVersion: v2
name: precedent
description: Answers agents' escalations from their owners' earlier answers, never wider than a human approved
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.27.0-0"
keywords: [kafka, authorization, agents, audit]
